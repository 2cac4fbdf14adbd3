"""Sequential reads from HDFS, beside Hadoop's own client."""

import servers
from harness import Bench, Report, Sample, command, install, require
from inputs import shaped


def run(bench: Bench) -> None:
    install("hadoop")
    table = shaped(bench, "megabytes", bench.size(1000, 200))
    (stored,) = (table / "data").iterdir()
    size = stored.stat().st_size
    with servers.hdfs(bench.scratch / "hdfs") as hadoop, Report("HDFS") as report:
        command(*hadoop.shell("-put", table, "/table"))

        def ours() -> float:
            with bench.mount(f"{hadoop.uri}/table", "--cache=") as mount:
                (file,) = (mount.path / "current").iterdir()
                require(file.stat().st_size >= size, f"{file} is short")
                return command("cat", file, keep=False).seconds

        def theirs(path: str) -> float:
            return command(*hadoop.shell("-cat", path), keep=False).seconds

        large, tiny = f"/table/data/{stored.name}", "/table/metadata/version-hint.text"
        rounds = [(ours(), theirs(large), theirs(tiny)) for _ in range(bench.runs)]
        mine, whole, start = (Sample(times) for times in zip(*rounds, strict=True))
        report.add("cat of one large file", mine.rate(size), "`hdfs dfs -cat`", whole.rate(size), at_least=0.8)
        transfer = Sample([max(whole.median - start.median, 1e-3)])
        report.add("The same", mine.rate(size), "the same, less its time to start", transfer.rate(size))
