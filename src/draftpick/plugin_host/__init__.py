"""The plugin registry, the calls to plugins, what they are given, and the built-in plugins."""
