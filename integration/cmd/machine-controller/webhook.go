package main

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// serveWebhook admits everything. What it shows is whether an API server accepts its certificate.
func serveWebhook(api kubernetes.Interface) error {
	certificate := func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		secret, err := api.CoreV1().Secrets(metav1.NamespaceSystem).Get(hello.Context(), "machinecontroller-webhook-serving-cert", metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(secret.Data["cert.pem"], secret.Data["key.pem"])
		return &pair, err
	}
	server := &http.Server{Addr: ":9876", Handler: http.HandlerFunc(admit), TLSConfig: &tls.Config{GetCertificate: certificate}, ReadHeaderTimeout: time.Minute}
	server.SetKeepAlivesEnabled(false) // so that every call is judged on the latest certificate
	return server.ListenAndServeTLS("", "")
}

func admit(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "that is no review", http.StatusBadRequest)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // the API server may have left
}
