"""The public functions that join the layers below: learning, scoring and trees."""
