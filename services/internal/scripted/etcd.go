package scripted

import (
	"context"
	"net/http"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
)

// An etcdModel has a quorum, no alarm, and a voter on each control plane.
type etcdModel struct {
	pb.UnimplementedKVServer
	pb.UnimplementedClusterServer
	pb.UnimplementedMaintenanceServer
	cluster *Cluster
}

func (c *Cluster) etcdServer() http.Handler {
	server, model := grpc.NewServer(), &etcdModel{cluster: c}
	pb.RegisterKVServer(server, model)
	pb.RegisterClusterServer(server, model)
	pb.RegisterMaintenanceServer(server, model)
	return server
}

func (*etcdModel) Range(context.Context, *pb.RangeRequest) (*pb.RangeResponse, error) {
	return &pb.RangeResponse{}, nil
}

func (*etcdModel) Status(context.Context, *pb.StatusRequest) (*pb.StatusResponse, error) {
	return &pb.StatusResponse{Version: "3.6.5"}, nil
}

func (*etcdModel) Alarm(context.Context, *pb.AlarmRequest) (*pb.AlarmResponse, error) {
	return &pb.AlarmResponse{}, nil
}

func (m *etcdModel) MemberList(context.Context, *pb.MemberListRequest) (*pb.MemberListResponse, error) {
	m.cluster.mu.Lock()
	defer m.cluster.mu.Unlock()
	list := &pb.MemberListResponse{Header: &pb.ResponseHeader{ClusterId: 0xe7cd}}
	for _, h := range m.cluster.planes() {
		list.Members = append(list.Members, &pb.Member{ID: uint64(h.Port), Name: h.Name, PeerURLs: []string{"https://" + h.IP + ":2380"}})
	}
	return list, nil
}
