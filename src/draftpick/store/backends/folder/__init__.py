"""The store in a folder, for the processes of one machine. docs/store-folder.md has its rules."""
