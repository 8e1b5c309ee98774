"""An OpenMANIPULATOR-X learns its own height corrections from a gripper camera."""
