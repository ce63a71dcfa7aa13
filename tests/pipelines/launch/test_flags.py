import copy

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import DirectOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from pipelines.launch import flags
from pipelines.launch.launcher import Launcher
from schemas.errors import UserError
from tests.pipelines.launch.commands import content, run_preprocess


class CountingRunner(FnApiRunner):
    graphs = 0

    def run_pipeline(self, pipeline, options):
        CountingRunner.graphs += 1
        return super().run_pipeline(pipeline, options)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("--runer=DirectRunner", "Unknown flag --runer. Did you mean --runner?"),
        ("--temp_loc gs://bucket/tmp", "Unknown flag --temp_loc"),
        ("second.json", "put the glob in quotes"),
        ("--direct_num_workers=many", "invalid int value"),
        ("--direct_num_workers=-1", "cannot be negative"),
        ("--streaming", "batch jobs"),
        ("--runner=Nonesuch", "Cannot load --runner Nonesuch"),
        ("--runner=nonesuch.Runner", "Cannot load --runner nonesuch.Runner"),
        ("--runner=collections.Counter", "not a subclass"),
        ("--runner=DaskRunner", "loses tagged outputs"),
        ("--runner=apache_beam.runners.dask.dask_runner.DaskRunner", "loses tagged outputs"),
        ("--runner=PortableRunner", "--job_endpoint"),
    ],
)
def test_a_bad_flag_is_refused(given, message):
    with pytest.raises(UserError) as refusal:
        Launcher(given.split(), paths=[])
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    "name", [None, "direct", "DirectRunner", "FnApiRunner", "apache_beam.runners.direct.direct_runner.DirectRunner"]
)
def test_the_direct_runner_never_reaches_beams_prism_download(name):
    assert flags.named_runner(flags.parse([f"--runner={name}"] if name else [])) is None


def test_a_runner_class_gets_all_the_work_as_one_graph(job, tmp_path):
    assert run_preprocess(*job.flags(tmp_path), f"--runner={__name__}.CountingRunner") == 0
    assert CountingRunner.graphs == 1
    assert content(tmp_path) == job.expected


@pytest.mark.parametrize("runner", ["DirectRunner", f"{__name__}.CountingRunner"])
def test_a_dry_run_runs_nothing(runner, output):
    launcher = Launcher([f"--runner={runner}", "--dry_run=true"], paths=[])
    assert not launcher.run(lambda p: p | beam.Create([0]) | beam.Map(lambda x: 1 / x), output=output, input_bytes=0)


def test_dry_run_false_is_no_dry_run():
    assert not flags.is_dry_run(flags.parse(["--dry_run=false"]))


def test_a_pipelines_copy_of_the_options_has_views_of_its_own():
    options = flags.parse([])
    options.view_as(DirectOptions).direct_num_workers = 3
    copied = copy.deepcopy(options)
    copied.view_as(DirectOptions).direct_num_workers += 1
    assert [each.get_all_options()["direct_num_workers"] for each in (options, copied)] == [3, 4]
