"""Another project's program: the Python export and dynamixel-sdk, with no camera and no standcal."""

import dynamixel_sdk

DRIVE_MODE, MODE, HOMING_OFFSET, TORQUE, D_GAIN, I_GAIN, P_GAIN = 10, 11, 20, 64, 80, 82, 84
WATCHDOG, GOAL_CURRENT, ACCELERATION, VELOCITY, GOAL, POSITION = 98, 102, 108, 112, 116, 132
TICKS_PER_S, TICKS_PER_S_PER_UNIT = 450, 0.229 * 4096 / 60


class Servo:
    def __init__(self, port, number):
        self.port, self.number, self.packets = port, number, dynamixel_sdk.PacketHandler(2.0)
        mode = self.read(DRIVE_MODE, 1)
        self.sign, self.timed = -1 if mode & 1 else 1, bool(mode & 4)
        self.zero = 2048 + self.read(HOMING_OFFSET, 4)
        self.ticks = 2048 + self.sign * (self.read(POSITION, 4) - self.zero)

    def read(self, address, size):
        data, result, _ = self.packets.readTxRx(self.port, self.number, address, size)
        assert result == dynamixel_sdk.COMM_SUCCESS
        return int.from_bytes(data, "little", signed=True)

    def write(self, address, size, value):
        data = list(value.to_bytes(size, "little", signed=True))
        assert self.packets.writeTxRx(self.port, self.number, address, size, data) == (0, 0)

    def go(self, ticks, seconds):
        speed = abs(ticks - self.ticks) / seconds / TICKS_PER_S_PER_UNIT
        self.write(ACCELERATION, 4, 50 if self.timed else 40)
        self.write(VELOCITY, 4, round(seconds * 1000) if self.timed else max(1, round(speed)))
        self.write(GOAL, 4, self.zero + self.sign * (ticks - 2048))
        self.ticks = ticks


def stand_blocks(export, port, sleep):
    port.setBaudRate(export.SERVOS["baud"])
    *joints, gripper = servos = [Servo(port, number) for number in export.SERVOS["ids"]]

    def move(chosen, goals):
        distance = max(abs(goal - servo.ticks) for servo, goal in zip(chosen, goals, strict=True))
        seconds = max(0.4, distance / TICKS_PER_S)
        for servo, goal in zip(chosen, goals, strict=True):
            servo.go(goal, seconds)
        sleep(seconds + 0.3)

    for servo in joints:
        for address, gain in ((P_GAIN, "p"), (I_GAIN, "i"), (D_GAIN, "d")):
            servo.write(address, 2, export.GAINS[gain])
    gripper.write(TORQUE, 1, 0)
    gripper.write(MODE, 1, 5)
    for servo in servos:
        servo.write(WATCHDOG, 1, 0)
        servo.go(servo.ticks, 1)
        servo.write(TORQUE, 1, 1)
    gripper.write(GOAL_CURRENT, 2, export.SERVOS["grip_current"])

    move(joints[1:], export.correction("place", 0)["approach_ticks"][0][1:])  # rise before turning
    for step in export.CORRECTIONS:
        picking = step["skill"] == "pick"
        move(joints, step["approach_ticks"][0])
        if picking:
            move([gripper], [step["opening_ticks"]])
        for goals in [*step["approach_ticks"][1:], step["joints_ticks"]]:
            move(joints, goals)
        move([gripper], [export.SERVOS["closed_ticks"] if picking else step["opening_ticks"]])
        for goals in reversed(step["approach_ticks"]):
            move(joints, goals)
