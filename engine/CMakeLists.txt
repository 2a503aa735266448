# Each room may include the rooms that it names, which all come before it. docs/architecture.md has a picture.
berth_room(api api USES base json manifest schema)
berth_room(cel cel COLD USES base LINKS PkgConfig::berth_re2)
berth_room(cluster_index cluster/index USES base schema LINKS absl::node_hash_map absl::inlined_vector)
berth_room(cluster cluster USES base cluster_index json schema)
berth_room(queue queue USES cluster)
berth_room(volumes volumes USES base cluster schema)
berth_room(devices devices USES base cel cluster json)
berth_room(shares shares USES base cluster devices queue schema)
berth_room(framework framework USES base cluster cluster_index config devices volumes)
berth_room(plugins plugins USES cluster devices framework schema volumes)
berth_room(preemption preemption USES cluster framework)
berth_room(gang gang USES base cluster framework preemption)
berth_room(state state USES api base cluster devices framework queue schema shares volumes)
berth_room(lifecycle lifecycle USES base cluster framework gang preemption state)
berth_room(intake intake USES api base cluster framework json lifecycle manifest preemption schema state volumes)
berth_room(controllers controllers USES intake)
berth_room(budgets_controller controllers/budgets COLD USES controllers preemption)
berth_room(gangs_controller controllers/gangs USES base controllers gang lifecycle)
berth_room(queues_controller controllers/queues USES base cluster controllers framework gang gangs_controller lifecycle
           preemption shares state)
berth_room(volumes_controller controllers/volumes USES cluster controllers intake volumes)
berth_room(devices_controller controllers/devices USES base cel controllers devices)
berth_room(workloads_controller controllers/workloads COLD USES base cluster controllers intake json manifest schema
           state)
berth_room(cron_controller controllers/cron COLD USES base controllers workloads_controller)
berth_room(quotas_controller controllers/quotas COLD USES base cluster controllers devices gang intake schema state
           workloads_controller)
berth_room(nodes_controller controllers/nodes COLD USES cluster controllers)
berth_room(resize_controller controllers/resize COLD USES controllers)
berth_room(rebalance_controller controllers/rebalance COLD USES cluster controllers framework preemption state
           workloads_controller)
berth_room(edits edits COLD USES api base intake manifest schema state workloads_controller)
berth_room(resolve resolve COLD USES base json state)
berth_room(packing packing USES base controllers devices framework manifest state)
berth_room(report report COLD USES api base controllers devices_controller gangs_controller json lifecycle
           queues_controller resolve schema state volumes workloads_controller)
berth_room(core core USES api base budgets_controller cron_controller devices_controller edits intake lifecycle
           nodes_controller packing plugins queue quotas_controller rebalance_controller report resize_controller
           schema volumes_controller workloads_controller)
berth_room(operators operators COLD USES api base json)
berth_room(runtime runtime COLD USES base core json manifest operators report schema storage storage_repair
           storage_rocks)
