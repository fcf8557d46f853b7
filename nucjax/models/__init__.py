"""The named models: their list, their files and how each trains."""
