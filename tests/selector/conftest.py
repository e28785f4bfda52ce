import pytest

import draftpick
from draftpick import reference


@pytest.fixture(params=[draftpick.Selector, reference.Selector], ids=["native", "reference"])
def make(request, clock):
    """Builds either selector on the test's clock. Keywords other than these are settings."""

    def make(agents=None, *, strategy="uct", seed=0, **settings):
        return request.param(
            agents, strategy=strategy, seed=seed, clock=clock, config=draftpick.Config(**settings)
        )

    return make
