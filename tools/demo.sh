#!/usr/bin/env bash
# Draws a picture's edges. Then fetches ResNet-18's weights and class names once, and
# classifies it.
#
#   tools/demo.sh PICTURE
set -euo pipefail

hub=${HF_ENDPOINT:-https://huggingface.co}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/foveal
weights=$cache/resnet18.a1_in1k.safetensors
config=$cache/imagenet-config.json

build/foveal vision "$1" gaussian_blur canny:low=40,high=120 -o build/demo-edges.png

has_checksum() { [[ -f $1 && $(sha256sum <"$1") == "$2  -" ]]; }

# fetch FILE PATH_ON_THE_HUB SHA256
fetch() {
  has_checksum "$1" "$3" && return
  echo "Downloading $hub/$2 to $1" >&2
  mkdir -p "$cache" || return
  local partial=$1.$$.part
  if curl --fail --location --silent --show-error --connect-timeout 15 --speed-limit 1000 --speed-time 30 \
    --output "$partial" "$hub/$2"; then
    has_checksum "$partial" "$3" && mv "$partial" "$1" && return
    echo "The download does not have the expected SHA-256, and was discarded." >&2
  fi
  rm -f "$partial"
  return 1
}

if ! fetch "$weights" timm/resnet18.a1_in1k/resolve/491b427b45c94c7fb0e78b5474cc919aff584bbf/model.safetensors \
  80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612; then
  echo "Could not get the weights from $hub. Running with seeded weights instead." >&2
  exec build/examples/demo "$1"
fi

# timm's repository has no class names. This one lists the same thousand, in order.
if ! fetch "$config" microsoft/resnet-50/resolve/34c2154c194f829b11125337b98c8f5f9965ff19/config.json \
  a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e; then
  echo "Could not get the class names from $hub. Showing class numbers instead." >&2
  exec build/examples/demo "$1" "$weights"
fi
sed -n 's/^ *"[0-9]\+": "\(.*\)",\?$/\1/p' "$config" >build/imagenet-labels.txt
exec build/examples/demo "$1" "$weights" build/imagenet-labels.txt
