# Three members on one machine, reachable only from it:
#
#   export QUORATE_SQL_PASSWORD=... QUORATE_PEER_SECRET=$(openssl rand -hex 32)
#   docker compose -f deploy/compose.yaml up
#
# Backups, and changes of users and members, need --user postgres:PASSWORD.
name: quorate

x-member: &member
  build: ..
  user: "65532:65532"
  restart: on-failure
  # Keep this at 1.5 times ETCD_MEMORY_BUDGET.
  mem_limit: 768m
  ulimits: {nofile: 65536}
  healthcheck:
    test: [CMD, quorate, ctl, endpoint, health]
    interval: 5s

x-settings: &settings
  ETCD_DATA_DIR: /var/lib/quorate/data
  ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
  ETCD_LISTEN_PEER_URLS: http://0.0.0.0:2380
  ETCD_LISTEN_SQL_URLS: postgres://0.0.0.0:5479
  ETCD_INITIAL_CLUSTER: one=http://one:2380,two=http://two:2380,three=http://three:2380
  ETCD_HOST_WHITELIST: localhost,127.0.0.1,one,two,three
  ETCD_MEMORY_BUDGET: 512MiB
  ETCD_AUTO_COMPACTION_RETENTION: 1h
  QUORATE_SQL_PASSWORD: ${QUORATE_SQL_PASSWORD:?choose a password for the SQL user postgres}
  QUORATE_PEER_SECRET: ${QUORATE_PEER_SECRET:?make a secret for the members with openssl rand -hex 32}

services:
  one:
    <<: *member
    environment:
      <<: *settings
      ETCD_NAME: one
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://one:2380
      ETCD_ADVERTISE_CLIENT_URLS: http://one:2379
      ETCD_ADVERTISE_SQL_URLS: postgres://one:5479
    ports: ["127.0.0.1:2379:2379", "127.0.0.1:5479:5479"]
    volumes: ["one:/var/lib/quorate"]
  two:
    <<: *member
    environment:
      <<: *settings
      ETCD_NAME: two
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://two:2380
      ETCD_ADVERTISE_CLIENT_URLS: http://two:2379
      ETCD_ADVERTISE_SQL_URLS: postgres://two:5479
    ports: ["127.0.0.1:2389:2379", "127.0.0.1:5489:5479"]
    volumes: ["two:/var/lib/quorate"]
  three:
    <<: *member
    environment:
      <<: *settings
      ETCD_NAME: three
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://three:2380
      ETCD_ADVERTISE_CLIENT_URLS: http://three:2379
      ETCD_ADVERTISE_SQL_URLS: postgres://three:5479
    ports: ["127.0.0.1:2399:2379", "127.0.0.1:5499:5479"]
    volumes: ["three:/var/lib/quorate"]

volumes:
  one:
  two:
  three:
