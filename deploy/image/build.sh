#!/usr/bin/env bash
# Builds the images pawl:local and pawl-nats:local with this machine's Go. The
# programs stay in dist/image/bin, for hosts that run them under systemd.
set -euo pipefail
cd "$(dirname "$0")/../.."
umask 022

roots=${SSL_CERT_FILE:-}
for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem; do
	[[ -n $roots || ! -s $file ]] || roots=$file
done
if [[ ! -s $roots ]]; then
	echo "The clouds' APIs need CA roots: set SSL_CERT_FILE to a bundle of them." >&2
	exit 1
fi

context=dist/image
mkdir -p $context/{bin,nats} $context/volumes/var/lib/nats \
	$context/volumes/credentials/{authority,nats,users/{controller,probe,executor,hetzner,openstack,ibm,web}}
install -m 644 "$roots" $context/ca-certificates.crt
install -m 644 deploy/nats/*.conf $context/nats
install -m 644 deploy/image/Dockerfile $context

build() { CGO_ENABLED=0 GOOS=linux go build -trimpath -ldflags='-s -w' -o "$context/bin/$1" "$2"; }
build pawl ./cmd/pawl
build pawl-setup ./deploy/cmd/setup
build nats-ready ./deploy/cmd/nats-ready
# The version is the one in go.mod, which pawl embeds and is tested with.
build nats-server github.com/nats-io/nats-server/v2

docker build --quiet --network none --target pawl --tag pawl:local $context
docker build --quiet --network none --target nats --tag pawl-nats:local $context
