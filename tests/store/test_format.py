import math
import shutil
from pathlib import Path

from draftpick import Selector
from tests.store.helpers import Clock, rows


def test_a_store_of_format_1_opens_and_goes_on(folder):
    folder.mkdir()
    shutil.copyfile(Path(__file__).with_name("format_1.sqlite"), folder / "store.sqlite")
    with Selector.open(folder, clock=Clock()) as selector:
        assert selector.config.retention_days == 120
        assert selector.agents == ("ann", "zoë", "bob")
        assert selector.paused == {"ann": math.inf, "bob": math.inf}
        assert selector.imports == {"ann", "bob"}
        columns = "agent_name task_type attempts successes in_flight unanswered average_completion_time"
        assert [tuple(row[name] for name in columns.split()) for row in rows(selector)] == [
            ("ann", "security", 1, 1, 0, 1, 2.0),
            ("ann", "testing", 1, 1, 0, 0, None),
            ("bob", "testing", 1, 1, 0, 0, None),
            ("gone", "testing", 2, 0, 0, 0, None),
            ("zoë", "security", 3, 3, 1, 0, 6.0),
        ]
        assert [selector.record(pick.id, True) for pick in selector.open_picks()] == [True, True]
