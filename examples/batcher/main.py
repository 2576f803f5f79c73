from batcher import Limits, Scheduler

scheduler = Scheduler(Limits(max_bs=2))
print(scheduler.batches(["a", "b", "c"]))
