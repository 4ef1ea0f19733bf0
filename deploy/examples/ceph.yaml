# yaml-language-server: $schema=../../docs/schema/manifest.json
# Workers that hold a Rook Ceph cluster, changed one rack at a time. Add the
# checks and hooks once Rook and its toolbox are running.
name: storage
kubernetes: 1.37.2
endpoint: {host: api.example.com}
controlPlane:
  - {address: 192.0.2.11, name: cp1}
  - {address: 192.0.2.12, name: cp2}
  - {address: 192.0.2.13, name: cp3}
workers: # each has the name of its CRUSH host
  - {address: 192.0.2.21, name: a1, labels: {topology.rook.io/rack: a}}
  - {address: 192.0.2.22, name: a2, labels: {topology.rook.io/rack: a}}
  - {address: 192.0.2.31, name: b1, labels: {topology.rook.io/rack: b}}
  - {address: 192.0.2.32, name: b2, labels: {topology.rook.io/rack: b}}
  - {address: 192.0.2.41, name: c1, labels: {topology.rook.io/rack: c}}
  - {address: 192.0.2.42, name: c2, labels: {topology.rook.io/rack: c}}
rollout:
  maxUnavailable: 2 # a whole rack
  drainTimeout: 30m
  groupBy: topology.rook.io/rack
  checks:
    - name: ceph-health
      object: {apiVersion: ceph.rook.io/v1, kind: CephCluster, namespace: rook-ceph, name: rook-ceph}
      path: .status.ceph.health
      equals: HEALTH_OK
      for: 2m
    - name: rook-operator
      object: {apiVersion: apps/v1, kind: Deployment, namespace: rook-ceph, name: rook-ceph-operator}
      condition: Available
  # Keep Ceph from moving a node's data while the node is away.
  beforeDrain:
    host: control-plane
    run: |
      case $PAWL_NODE in cp*) exit 0 ;; esac
      kubectl -n rook-ceph exec deploy/rook-ceph-tools -- ceph osd set-group noout "$PAWL_NODE"
  afterHealthy:
    host: control-plane
    run: |
      case $PAWL_NODE in cp*) exit 0 ;; esac
      kubectl -n rook-ceph rollout status deploy/rook-ceph-tools
      kubectl -n rook-ceph exec deploy/rook-ceph-tools -- ceph osd unset-group noout "$PAWL_NODE"
