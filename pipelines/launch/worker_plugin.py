"""A remote worker imports this as it starts, because the job names it in --beam_plugins. Nothing else may."""

from pipelines.launch.one_thread import keep_to_one_thread

keep_to_one_thread()
