# A pipeline on each box of a k3s cluster that has the label edge/pipeline=true:
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: edge
resources:
  - namespace.yaml
  - daemonset.yaml
configMapGenerator:  # its name follows its content, so a change restarts the pipelines in turn
  - name: edge
    files: [edge.yaml]
images:
  - name: edge
    newName: edge  # put your registry in front, or import the image on each box
    newTag: 0.2.0-jetson
