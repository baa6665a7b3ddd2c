- name: Check the policies together, before any is replaced
  ansible.builtin.script:
    cmd: >-
      check-policies {{ agentsh_site_policy | b64encode | quote }}
      {% for account in agentsh_present %} {{ account.name }}:{{ account.policy | default('', true) | b64encode }} {% endfor %}
      {{ agentsh_admitted | difference(agentsh_names) | map('quote') | join(' ') if agentsh_site_policy else '' }}
    executable: unshare --mount /bin/sh
  when: agentsh_status is not skipped
  check_mode: false
  changed_when: false

- name: Write the site's policy
  ansible.builtin.copy:
    content: "{{ agentsh_site_policy }}"
    dest: "{{ agentsh_config_dir }}/agentsh.conf"
    owner: root
    group: root
    mode: "0644"
  when: agentsh_site_policy | length > 0
