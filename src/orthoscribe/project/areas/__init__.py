"""The actions on labels, models and crowns, and the live overlay."""
