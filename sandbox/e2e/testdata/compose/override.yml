version: "3.9"
services:
  web:
    environment: {LOG: debug}
    labels: [team=shop]
    dns_search: other.test
    logging: {options: {max-file: "2"}}
    secrets: [{source: token, target: token.txt}]
    deploy: {replicas: 1}
  idle:
    ports: ["${PORTS}0:8080"]
    volumes: ["data:/added:ro"]
