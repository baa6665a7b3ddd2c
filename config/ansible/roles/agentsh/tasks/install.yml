- name: Copy the package
  ansible.builtin.copy:
    src: "{{ agentsh_deb }}"
    dest: "{{ agentsh_deb_copy }}"
    mode: "0644"
  register: agentsh_copied
  when: agentsh_deb | length > 0

# The apt module needs python3-apt on the host, and fails in check mode without it.
- name: Install the package
  ansible.builtin.command: >-
    apt-get install --yes --no-remove -o DPkg::Lock::Timeout=60 -o Dpkg::Options::=--force-confold
    {{ '--simulate' if ansible_check_mode else '' }}
    {{ '--reinstall' if agentsh_copied is changed else '' }}
    {{ (agentsh_deb_copy if agentsh_deb else agentsh_package) | quote }}
  environment: {DEBIAN_FRONTEND: noninteractive, LC_ALL: C}
  register: agentsh_apt
  when: not (ansible_check_mode and agentsh_copied is changed)
  check_mode: false
  changed_when: agentsh_apt.stdout is search('^(Conf|Setting up) ', multiline=true)

- name: Enable agentsh
  ansible.builtin.command: agentctl enable
  register: agentsh_enable
  when: not ansible_check_mode
  changed_when: "'already guarded' not in agentsh_enable.stdout"

- name: Confine agents' Slurm jobs
  ansible.builtin.lineinfile:
    path: /etc/slurm/plugstack.conf
    regexp: '^\s*(required|optional)\s+\S*spank_agentsh\.so'
    line: required /usr/lib/agentsh/spank_agentsh.so
    create: true
    mode: "0644"
  when: agentsh_slurm | bool
