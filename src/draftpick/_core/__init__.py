"""The native core, built from ext/. It does no I/O and knows no plugins."""
