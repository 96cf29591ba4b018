"""Where the stages run: on this machine, on Flink or on Dataflow."""
