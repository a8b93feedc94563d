"""Containers' limits on cores and memory."""

import pytest

from fastmr.plan import machine

UNIFIED = {
    "membership": "0::/pod/job\n",
    "pod/job/cpu.max": "max 100000\n",
    "pod/job/memory.max": "max\n",
    "pod/cpu.max": "50000 100000\n",
    "pod/memory.max": "1048576\n",
}
LEGACY = {
    "membership": "4:memory:/host/view\n1:cpu,cpuacct:/\n0::/\n",
    "cpu/cpu.cfs_quota_us": "100000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": "1048576\n",
}


@pytest.mark.parametrize("files", [UNIFIED, LEGACY])
def test_the_tightest_limit_of_any_enclosing_group_holds(tmp_path, monkeypatch, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_CGROUPS", str(tmp_path))
    monkeypatch.setattr(machine, "_MEMBERSHIP", str(tmp_path / "membership"))
    monkeypatch.setattr(machine, "_core_quotas", machine._core_quotas.__wrapped__)
    assert machine.usable_cores() == 1
    assert machine.usable_memory.__wrapped__() == 1 << 20
