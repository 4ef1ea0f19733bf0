# Three NATS servers and pawl's services. Run `make images` first.
# docs/deploy.md is the manual.

x-confined: &confined
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: ${PAWL_MEMORY:-6g}
  pids_limit: 2048

x-routes: &routes nats://nats-1:6222,nats://nats-2:6222,nats://nats-3:6222

x-nats: &nats
  <<: *confined
  image: pawl-nats:local
  restart: unless-stopped
  networks: [bus, clients]
  depends_on: &credentials
    setup: {condition: service_completed_successfully}
  healthcheck: {test: [CMD, /usr/bin/nats-ready], interval: 5s, timeout: 10s, start_period: 1m}

x-login: &login
  PAWL_NATS: tls://nats-1:4222,tls://nats-2:4222,tls://nats-3:4222
  NATS_CA: /run/pawl/ca.pem
  NATS_PASSWORD_FILE: /run/pawl/password

# A service waits for NATS by itself, and needs only its credentials to start.
x-service: &service
  <<: *confined
  image: pawl:local
  restart: unless-stopped
  deploy: {replicas: 2}
  networks: [bus, outside]
  depends_on: *credentials
  healthcheck: {test: [CMD, /usr/bin/pawl, ready, "127.0.0.1:9464"], interval: 5s, timeout: 10s, start_period: 1m}

services:
  # Makes the credentials that are missing, and exits. It alone sees them all.
  setup:
    <<: *confined
    image: pawl-nats:local
    entrypoint: [/usr/bin/pawl-setup]
    command: ["-names=nats-1,nats-2,nats-3,localhost,127.0.0.1", init]
    network_mode: none
    # What `run setup export` prints must not stay in a log.
    logging: {driver: none}
    volumes:
      - credentials:/credentials
      - nats:/credentials/nats
      - controller:/credentials/users/controller
      - probe:/credentials/users/probe
      - executor:/credentials/users/executor
      - hetzner:/credentials/users/hetzner
      - openstack:/credentials/users/openstack
      - ibm:/credentials/users/ibm
      - web:/credentials/users/web

  nats-1:
    <<: *nats
    command: [--name, nats-1, --routes, *routes]
    ports: ["127.0.0.1:${NATS_1_PORT:-4222}:4222"]
    volumes: ["nats:/etc/nats/private:ro", "store-1:/var/lib/nats"]

  nats-2:
    <<: *nats
    command: [--name, nats-2, --routes, *routes]
    ports: ["127.0.0.1:${NATS_2_PORT:-4223}:4222"]
    volumes: ["nats:/etc/nats/private:ro", "store-2:/var/lib/nats"]

  nats-3:
    <<: *nats
    command: [--name, nats-3, --routes, *routes]
    ports: ["127.0.0.1:${NATS_3_PORT:-4224}:4222"]
    volumes: ["nats:/etc/nats/private:ro", "store-3:/var/lib/nats"]

  controller:
    <<: *service
    command: [serve, controller, "--listen=:9464", --trust-names]
    environment: {<<: *login, NATS_USER: controller}
    volumes: ["controller:/run/pawl:ro"]
    networks: [bus]

  probe:
    <<: *service
    command: [serve, probe, "--listen=:9464", --secrets-dir=/run/pawl/secrets]
    environment: {<<: *login, NATS_USER: probe}
    volumes: ["probe:/run/pawl:ro"]
    # For a backup that it checks.
    tmpfs: [/tmp]

  executor:
    <<: *service
    command: [serve, executor, "--listen=:9464", --secrets-dir=/run/pawl/secrets]
    environment: {<<: *login, NATS_USER: executor}
    volumes: ["executor:/run/pawl:ro"]
    # For backups, and binaries on their way to hosts that cannot download them.
    tmpfs: [/tmp]

  hetzner:
    <<: *service
    command: [serve, hetzner, "--listen=:9464", --secrets-dir=/run/pawl/secrets]
    environment: {<<: *login, NATS_USER: hetzner}
    volumes: ["hetzner:/run/pawl:ro"]

  openstack:
    <<: *service
    command: [serve, openstack, "--listen=:9464", --secrets-dir=/run/pawl/secrets]
    environment: {<<: *login, NATS_USER: openstack}
    volumes: ["openstack:/run/pawl:ro"]

  ibm:
    <<: *service
    command: [serve, ibm, "--listen=:9464", --secrets-dir=/run/pawl/secrets]
    environment: {<<: *login, NATS_USER: ibm}
    volumes: ["ibm:/run/pawl:ro"]

  # It has no login, so it starts only when asked for: docker compose --profile web up -d
  web:
    <<: *service
    profiles: [web]
    deploy: {replicas: 1}
    command: [serve, web, "--listen=:9464"]
    environment: {<<: *login, NATS_USER: web}
    volumes: ["web:/run/pawl:ro"]
    networks: [bus, clients]
    ports: ["127.0.0.1:${PAWL_WEB_PORT:-8080}:9464"]

networks:
  bus: {internal: true}
  # Docker publishes no port from an internal network.
  clients:
  # The way to the clusters' hosts and the clouds' APIs.
  outside:

volumes:
  credentials:
  nats:
  controller:
  probe:
  executor:
  hetzner:
  openstack:
  ibm:
  web:
  store-1:
  store-2:
  store-3:
