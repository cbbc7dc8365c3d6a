version: "3.9"
services:
  web:
    command: serve 'for ever'
    environment: {LOG: debug}
    labels: [team=shop]
    dns_search: other.test
    logging: {options: {max-file: "2"}}
    secrets: [{source: token, target: token.txt}]
    deploy: {replicas: 1}
  idle:
    ports: ["${PORTS}0:8080"]
    volumes: ["data:/replaced:ro"]
