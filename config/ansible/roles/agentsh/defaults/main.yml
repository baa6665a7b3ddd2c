# meta/argument_specs.yml describes these.
agentsh_deb: ""
agentsh_package: libpam-agentsh
agentsh_site_policy: ""
agentsh_accounts: []
agentsh_slurm: false
