"""The gripper camera: frames, the sheet, the lens and the judge."""
