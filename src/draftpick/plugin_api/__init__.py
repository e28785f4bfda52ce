"""What a plugin's author writes against. `draftpick.plugins` has these names too."""
