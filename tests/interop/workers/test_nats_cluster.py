"""Replicated streams, and events from one server to another through them."""

import pytest
from fleet import JOBS
from serving import DEPOT, SHOP, until


@pytest.mark.parametrize("options, replicas", [([], 3), (["--nats-replicas", 1], 1)])
def test_streams_on_a_cluster_are_replicated(project, new_fleet, cluster, options, replicas):
    fleet = new_fleet(project.define(JOBS), *options, nats=cluster)
    fleet.add("one")
    fleet.ended(fleet.start("quick"))
    # The offer has gone through the queue, and was taken off it.
    until(lambda: (state := cluster.stream("EDDY_WORK_fleet").state).last_seq and not state.messages)
    for stream in ["EDDY_fleet", "EDDY_WORK_fleet"]:
        assert cluster.stream(stream).config.num_replicas == replicas


def test_each_event_reaches_the_other_server_once_through_the_loss_of_a_node(project, new_project, serve, cluster):
    shop = serve(project.define(SHOP), "--nats", cluster.url)
    cluster.stream("EDDY_shop")
    depot = serve(new_project("depot").define(DEPOT), "--nats", cluster.url)
    until(lambda: cluster.stream("EDDY_shop").state.consumer_count == 2)
    faults = {20: lambda: cluster.kill_leader_of("EDDY_shop"), 40: depot.crash_and_restart, 60: shop.crash_and_restart}
    for order in range(80):
        shop.fire("order", id=order)
        if order in faults:
            faults[order]()
    assert sorted(run["params"]["id"] for run in depot.succeeded("ship", 80)) == list(range(80))
    shop.succeeded("take", 80)
