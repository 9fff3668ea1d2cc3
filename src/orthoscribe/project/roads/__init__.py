"""The actions on road lines and on a loaded layer."""
