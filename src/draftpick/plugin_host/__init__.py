"""The plugin registry, the calls to plugins, and the built-in plugins."""
