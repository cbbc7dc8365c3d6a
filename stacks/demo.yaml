# The stack that make demo deploys. The images are the sandbox's.
clusters:
  main: {name: shop}
ecs:
  web:
    name: shop-web
    cluster: main
    launchType: EC2
    replicas: 2
    containers:
      - name: app
        image: truce-demo:1
        memory: 128
        command: [serve]
        environment: {LOG: info}
    owners: {image: release-pipeline, replicas: autoscaler}
swarm:
  api:
    name: shop-api
    image: truce-demo:1
    args: [serve]
    env: {LOG: info}
    replicas: 2
    healthcheck: {test: [CMD, /demo, health], interval: 1s}
    updateConfig: {parallelism: 0, order: start-first, failureAction: rollback, monitor: 3s}
    rollbackConfig: {parallelism: 0, monitor: 1s}
    owners: {image: release-pipeline, replicas: autoscaler}
