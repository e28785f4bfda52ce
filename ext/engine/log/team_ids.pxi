# One id for all the picks of a team.

cdef str id_of_team(list picks):
    """Return a team's id. Its picks differ only in their agents and their serials, which run on."""
    cdef Output out = Output()
    put_identity(out, picks[0])
    for pick in picks[1:]:
        out.put_bytes((<Pick>pick).agent.encode())
    return id_from(b"t", out)


def picks_of_team(str id not None):
    cdef Pick first = unscored_pick(), pick
    cdef list picks = [first]
    cdef Input source
    try:
        source = content_of("t", id)
        get_identity(source, first)
        while source.at < source.end:
            pick = unscored_pick()
            copy_pick(first, pick)
            pick.agent, pick.serial = checked_name(source.get_text(), "agent"), first.serial + len(picks)
            pick.trail = TEAMMATE
            picks.append(pick)
    except (ValueError, StoreError):
        raise InvalidPick(f"{checks.shown(id)} is not a team's id; was it cut short or mistyped?") from None
    return picks
