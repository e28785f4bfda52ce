from tests.cli.conftest import run  # noqa: F401
from tests.money.conftest import make, stored  # noqa: F401
from tests.seams.conftest import fresh_registry  # noqa: F401
from tests.store.conftest import folder, in_an_empty_folder, server, url  # noqa: F401
