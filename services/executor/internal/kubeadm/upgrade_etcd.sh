# shellcheck shell=bash
# Gives etcd's static pod another image. Patch releases share their data's format, so a roll-back can undo that.
: "${etcd_pod?}" "${api?}" "${old_image?}" "${new_image?}" "${version?}"

pod=$(<"$etcd_pod")
[[ $pod == *"$old_image"* ]] || retry "etcd's static pod has just been edited" "run pawl plan"
say "pulling $new_image"
pull_images "$new_image"

save_configuration
note_static_pods
operate upgrade-etcd begun "$version"
put "$etcd_pod" 600 <<<"${pod//"$old_image"/"$new_image"}"
swap_static_pods
await_own_api 240 "$api"
operate upgrade-etcd changed "$version"
