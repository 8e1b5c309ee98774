"""A World made of an arm and a camera."""
