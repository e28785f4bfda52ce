from draftpick.testing import check_scorer, check_team_selector


def test_the_scorer_conforms():
    check_scorer("value-for-money")


def test_the_team_selector_conforms():
    check_team_selector("within-budget")
