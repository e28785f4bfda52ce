# Profiles and containers that report being changed in place, so that cached columns stay true.
#
# A copy of one is plain, whether it comes from `copy`, `pickle` or `dataclasses`. The cache's own writes go
# through the C interfaces of `object` and `dict`, which report nothing.

cdef extern from *:
    ctypedef struct Slots "PyTypeObject":
        Slots* tp_base
        object (*tp_new)(Slots* cls, object arguments, void* keywords)
        int (*tp_init)(object instance, object arguments, void* keywords) except -1


cdef type tracking(type plain, str mutators):
    def reporting(name):
        def mutate(self, *arguments, **keywords):
            try:
                return getattr(plain, name)(self, *arguments, **keywords)
            finally:
                self.report()

        return mutate

    namespace = {
        "__slots__": ("report",),
        "__new__": lambda cls, *arguments: plain(*arguments),
        "__reduce_ex__": lambda self, protocol: (plain, (plain(self),)),
        "__repr__": lambda self: repr(plain(self)),
        **{name: reporting(name) for name in f"clear pop {mutators}".split()},
    }
    return type(plain.__name__, (plain,), namespace)


cdef type TrackedDict = tracking(dict, "__setitem__ __delitem__ __ior__ popitem setdefault update")
cdef type TrackedList = tracking(
    list, "__setitem__ __delitem__ __iadd__ __imul__ append extend insert remove reverse sort"
)
cdef type TrackedSet = tracking(
    set,
    "__iand__ __ior__ __isub__ __ixor__ add discard remove update"
    " difference_update intersection_update symmetric_difference_update",
)
cdef dict FIELDS = dict.fromkeys(StatedProfile.__struct_fields__) | {  # with each container's class
    "domain_ratings": TrackedDict, "expertise": TrackedDict, "task_affinity": TrackedDict,
    "traits": TrackedList, "capabilities": TrackedSet,
}


cdef object tracked(cls, contents, report):
    """Return a container of one of those three classes, which calls `report` after each change."""
    cdef Slots* plain = (<Slots*>cls).tp_base
    container = plain.tp_new(<Slots*>cls, (), NULL)
    if contents:
        plain.tp_init(container, (contents,), NULL)
    container.report = report
    return container


cdef inline int set_unseen(profile, str field, value) except -1:
    return PyObject_GenericSetAttr(profile, field, value)


cdef inline int drop_unseen(container, key) except -1:
    return PyDict_DelItem(container, key) if key in container else 0


class TrackedProfile(AgentProfile):
    __slots__ = ("_report",)
    __qualname__ = AgentProfile.__qualname__

    def __new__(cls, *values, **named):
        return AgentProfile(*values, **named)

    def __setattr__(self, field, value):
        if field == "name" and value != self.name:
            raise InvalidValue(f"agent {self.name!r} can't be renamed; add another, and remove this one")
        cls = FIELDS.get(field)
        if cls is not None and value is not getattr(self, field):
            if isinstance(value, Mapping if cls is TrackedDict else (list, set)):
                value = tracked(cls, value, self._report)
        set_unseen(self, field, value)
        self._report()

    def __eq__(self, other):
        return vars(self) == vars(other) if isinstance(other, AgentProfile) else NotImplemented

    def __reduce_ex__(self, protocol):
        return AgentProfile, (self.name, self.agent_type), dict(vars(self))


cdef object tracked_profile(stated, report):
    """Return an AgentProfile with the fields of a StatedProfile, which calls `report` after each change."""
    profile = object.__new__(TrackedProfile)
    set_unseen(profile, "_report", report)
    for field, cls in FIELDS.items():
        value = getattr(stated, field)
        set_unseen(profile, field, value if cls is None else tracked(cls, value, report))
    return profile
