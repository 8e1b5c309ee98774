"""The OpenMANIPULATOR-X: kinematics, servos and guarded motion."""
