# shellcheck shell=sh
# resolve PATH: set $resolved to the path without links, `.` and `..`. It need not exist; / is the empty string.
resolve() {
    resolved='' links=0
    case $1 in /*) rest=$1/ ;; *) rest=$PWD/$1/ ;; esac
    while [ -n "$rest" ]; do
        name=${rest%%/*} rest=${rest#*/}
        case $name in
        '' | .) ;;
        ..) resolved=${resolved%/*} ;;
        *)
            if [ -L "$resolved/$name" ] && [ $((links += 1)) -le 40 ]; then
                rest=$(readlink "$resolved/$name")/$rest
                case $rest in /*) resolved='' ;; esac
            else
                resolved=$resolved/$name
            fi
            ;;
        esac
    done
}
