# A Ray cluster on AWS: a CPU head, and spot GPU workers that exist only while there is work.
# Replace each value that has REPLACE in it, then run `ray up cluster.yaml` in this folder. See docs/cluster.md.
cluster_name: dist-kbp
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  # The nodes have no public address: run `ray up` from within the VPC, or over a VPN.
  use_internal_ips: true
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 8}
    node_config: &node
      InstanceType: m6i.2xlarge
      # Ubuntu with NVIDIA's driver and Python 3.11 or later, such as a Deep Learning Base AMI for Ubuntu 24.04.
      ImageId: ami-REPLACE
      SubnetIds: [subnet-REPLACE]
      # Without a group of your own, Ray makes one that opens SSH to the world.
      SecurityGroupIds: [sg-REPLACE]
      IamInstanceProfile: {Name: REPLACE-head}
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *node
      InstanceType: g4dn.2xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: REPLACE-worker}

file_mounts:
  ~/wheels: dist  # From `python -m build --wheel`.
  ~/.ray/auth_token: ~/.ray/auth_token  # From `ray get-auth-token --generate`.

setup_commands:
  - sudo apt-get update -qq && sudo apt-get install -y -qq python3-venv
  - python3 -m venv ~/venv
  - wheel=$(ls -t ~/wheels/dist_kbp-*.whl | head -1) && ~/venv/bin/pip install torch==2.13.0 "$wheel[formats,s3]"
    && ~/venv/bin/pip install --force-reinstall --no-deps "$wheel"
  - grep -q RAY_AUTH_MODE ~/.bashrc
    || echo 'export PATH=~/venv/bin:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands:
  # For the autoscaler. Naming both makes pip choose versions that share a botocore.
  - ~/venv/bin/pip install boto3 aiobotocore

head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --head --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
