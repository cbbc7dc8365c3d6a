# With override.yml, this uses every key that Truce deploys and that Docker 20.10 reads.
version: "3.9"
x-demo: &demo
  image: truce-demo:${TAG}
  stop_grace_period: 1s
services:
  web:
    <<: *demo
    entrypoint: /demo
    command: serve 'for ever'
    hostname: web-{{.Task.Slot}}
    working_dir: /
    user: "1000:1000"
    read_only: true
    stop_signal: SIGINT
    env_file: web.env
    environment:
      - LOG=info
      - GREETING=grüß ${WHO:-world}, $$5
      - INHERITED
    labels: {tier: front}
    extra_hosts: ["db.example:10.0.0.5"]
    dns: 127.0.0.53
    dns_search: [example.test]
    cap_add: [net_admin, CHOWN]
    cap_drop: [CAP_CHOWN, MKNOD]
    sysctls: [net.core.somaxconn=1024]
    healthcheck: {test: [CMD, /demo, health], interval: 1s, timeout: 1m30s, start_period: 20s, retries: 9}
    logging: {driver: json-file, options: {max-size: 1m}}
    networks:
      front: {aliases: [www]}
      outside:
    volumes:
      - data:/data:nocopy
      - ./web.env:/web.env:ro
      - /scratch
      - {type: tmpfs, target: /tmp}
    secrets:
      - token
      - {source: shared, target: other, uid: "1000", gid: "1001", mode: 0440}
    configs:
      - {source: settings, target: /settings.txt, mode: 0400, uid: "1000", gid: "1000"}
    deploy:
      replicas: 3
      labels: ["route.${TAG}.rule=Host(`shop`)"]
      update_config: {parallelism: 0, delay: 1s, failure_action: rollback, monitor: 1s, max_failure_ratio: 0.5, order: start-first}
      rollback_config: {parallelism: 2, delay: 2s, failure_action: continue, monitor: 2s, max_failure_ratio: 0.1, order: stop-first}
      restart_policy: {condition: on-failure, delay: 1s, max_attempts: 4, window: 2m}
      resources:
        limits: {cpus: "0.5", memory: 64M}
        reservations: {cpus: "0.001", memory: 8M}
      placement:
        constraints: [node.role == manager]
        preferences: [{spread: node.labels.zone}]
        max_replicas_per_node: 5
  agent:
    <<: *demo
    restart: on-failure:3
    logging: {options: {max-size: 2m}}
    healthcheck: {disable: true}
    deploy: {mode: global, endpoint_mode: dnsrr, update_config: {monitor: 1s}}
  # Settings that no node of the sandbox can run.
  idle:
    <<: *demo
    command: [serve, "two words"]
    isolation: default
    credential_spec: {file: account.json}
    healthcheck: {test: exit 0}
    extra_hosts: {cache: 10.0.0.6}
    networks: [back, host]
    ports:
      - ${PORTS}0:80
      - ${PORTS}1-${PORTS}2:53-54/udp
      - "9000"
      - {target: 81, published: 18081, protocol: tcp, mode: host}
    volumes:
      - kept:/kept
      - {type: bind, source: /var/log, target: /logs, read_only: true, bind: {propagation: rslave}}
      - {type: volume, source: old, target: /old, volume: {nocopy: true}}
      - {type: tmpfs, target: /sized, tmpfs: {size: 1048576}}
    secrets: [named]
    configs: [common]
    deploy:
      replicas: 0
      resources:
        reservations:
          generic_resources: [{discrete_resource_spec: {kind: ssd, value: 2}}]
networks:
  front:
    driver: overlay
    attachable: true
    labels: {zone: public}
  back:
    name: ${STACK}-backbone
    internal: true
    driver_opts: {com.docker.network.driver.mtu: "1400", encrypted: ""}
    ipam: {driver: default, config: [{subnet: "${SUBNET}"}]}
  outside: {external: true, name: NAME-outside}
  host: {external: true}
volumes:
  data:
    labels: [backup=daily]
  old:
    name: ${STACK}-old
    driver: local
    driver_opts: {type: tmpfs, device: tmpfs}
  kept: {external: true}
secrets:
  token: {file: token.txt, labels: {rotate: monthly}}
  named: {file: token.txt, name: "${STACK}-named"}
  shared: {external: true, name: NAME-shared}
configs:
  settings: {file: ./settings.txt}
  common:
    external: {name: NAME-common}
