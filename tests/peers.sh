#!/usr/bin/env bash
# Run the engine contract against real vLLM on the CPU: first its server on loopback, then in process.
# With --parallel first, the server is data-parallel, and the engine pipeline- and then tensor-parallel.
# Other arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
export VLLM_CPU_KVCACHE_SPACE=1
replicas=1 in_process=peer_vllm
if [ "${1-}" = --parallel ]; then
    shift
    replicas=2 in_process=peer_parallel
    export VLLM_DP_MASTER_IP=127.0.0.1
    export VLLM_CPU_OMP_THREADS_BIND=nobind OMP_NUM_THREADS=1 # there may be more workers than cores
fi
source benchmarks/vllm-cpu.sh

port=$("$VLLM_PYTHON" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
log=.venv-vllm/server.log
"$VLLM_PYTHON" -m vllm.entrypoints.openai.api_server --host 127.0.0.1 --port "$port" \
    --model HuggingFaceTB/SmolLM2-135M-Instruct --dtype float32 --max-model-len 256 \
    --data-parallel-size $replicas --block-size 32 --enforce-eager >"$log" 2>&1 &
server=$!
trap 'kill $server 2>/dev/null; wait' EXIT
until grep -q "Application startup complete" "$log"; do
    if ! kill -0 $server 2>/dev/null || ((SECONDS > 1800)); then
        tail -n 40 "$log"
        exit 1
    fi
    sleep 1
done

CALIB_TEST_SERVER="http://127.0.0.1:$port/v1" "$VLLM_PYTHON" -m pytest tests/test_engine_contract.py -k peer_server "$@"
kill $server
wait $server || true
trap - EXIT
"$VLLM_PYTHON" -m pytest tests/test_engine_contract.py -k $in_process "$@"
