# shellcheck shell=bash
# Prints a new key, and a certificate from the cluster's CA with the names of $model. kubeadm takes the
# model for an API server's certificate in a folder of its own and renews it, so the CA's key stays here.

: "${config?}" "${model?}" "${placeholder?}"

dir=$(mktemp -d /run/pawl-sign.XXXXXX)
trap 'rm -rf "$dir"' EXIT
cd "$dir" || exit
ln -s /etc/kubernetes/pki/ca.crt /etc/kubernetes/pki/ca.key .
printf %s "$model" >apiserver.crt
printf %s "${config//"$placeholder"/$dir}" >config.yaml
kubeadm certs renew apiserver --config config.yaml >&2
emit apiserver.crt
emit apiserver.key
