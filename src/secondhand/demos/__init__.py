"""Where episodes meet a task: fitting, checking, replaying and recording them."""
