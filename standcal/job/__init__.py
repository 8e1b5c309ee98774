"""What every other part agrees on: the job's rules, its layout and the World protocol."""
