"""The kinds of store. Each implements `draftpick.store.interface.Store`."""
