"""A MuJoCo desk that speaks servo bytes and camera frames."""
