# Joins a fleet's new instances to a Swarm as workers:
#
#   truce provision swarm-workers.yml
#
# The manager is the daemon that docker reaches on this machine, by DOCKER_HOST or a context.
# The instances need Docker, from their image or user data, and a route to the manager's port 2377.
- name: Join the swarm as workers
  hosts: launched
  gather_facts: false
  tasks:
    - name: Wait for Docker, which user data may still be installing
      ansible.builtin.command: docker info --format {{ '{{.Swarm.LocalNodeState}}' }}
      become: true
      register: node
      until: node.rc == 0
      retries: 60
      delay: 5
      changed_when: false
      check_mode: false

    - name: Ask the manager how to join
      ansible.builtin.command: docker swarm join-token worker
      delegate_to: localhost
      run_once: true
      register: invitation
      changed_when: false
      check_mode: false
      no_log: true

    - name: Join
      ansible.builtin.command: "{{ invitation.stdout | regex_search('docker swarm join .*') }}"
      become: true
      when: node.stdout != 'active'
      changed_when: true
      no_log: true
