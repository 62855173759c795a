// Builds a kustomization as `kubectl apply -k` does, and prints its objects as a JSON list. It fails on an object that
// does not decode strictly into the API's types, or on a pod that the "restricted" security standard would refuse.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	security "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func checkSecurity(pod core.PodTemplateSpec) error {
	evaluator := must(policy.NewEvaluator(policy.DefaultChecks(), nil))
	level := security.LevelVersion{Level: security.LevelRestricted, Version: security.LatestVersion()}
	if result := policy.AggregateCheckResults(evaluator.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec)); !result.Allowed {
		return fmt.Errorf("not restricted: %s", result.ForbiddenDetail())
	}
	return nil
}

func check(decoder runtime.Decoder, manifest []byte) error {
	object, _, err := decoder.Decode(manifest, nil, nil)
	if err != nil {
		return err
	}
	switch workload := object.(type) {
	case *apps.StatefulSet:
		return checkSecurity(workload.Spec.Template)
	case *apps.Deployment:
		return checkSecurity(workload.Spec.Template)
	}
	return nil
}

func main() {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(apps.AddToScheme, core.AddToScheme, networking.AddToScheme)
	must(0, groups.AddToScheme(scheme))
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()

	objects := must(krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), os.Args[1])).Resources()
	for _, object := range objects {
		if err := check(decoder, must(object.MarshalJSON())); err != nil {
			log.Fatalf("%s %s: %v", object.GetKind(), object.GetName(), err)
		}
	}
	os.Stdout.Write(must(json.Marshal(objects)))
}
