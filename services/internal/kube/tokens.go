package kube

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrap "k8s.io/cluster-bootstrap/token/api"
	tokens "k8s.io/cluster-bootstrap/token/util"
)

// tokenTTL bounds the life of a token that a killed run could not delete.
const tokenTTL = time.Hour

// TokenDescription marks a bootstrap token as pawl's, for one node. With no
// node it is the start of every such mark.
func TokenDescription(node string) string { return "pawl join token for " + node }

// CreateToken makes a token with which one node can join.
func (c *Client) CreateToken(ctx context.Context, node string) (string, error) {
	token, err := tokens.GenerateBootstrapToken()
	if err != nil {
		return "", err
	}
	id, secret, _ := strings.Cut(token, ".")
	_, err = c.CoreV1().Secrets(metav1.NamespaceSystem).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: tokens.BootstrapTokenSecretName(id)},
		Type:       bootstrap.SecretTypeBootstrapToken,
		StringData: map[string]string{
			bootstrap.BootstrapTokenIDKey:               id,
			bootstrap.BootstrapTokenSecretKey:           secret,
			bootstrap.BootstrapTokenDescriptionKey:      TokenDescription(node),
			bootstrap.BootstrapTokenExpirationKey:       time.Now().Add(tokenTTL).UTC().Format(time.RFC3339),
			bootstrap.BootstrapTokenUsageAuthentication: "true",
			bootstrap.BootstrapTokenExtraGroupsKey:      "system:bootstrappers:kubeadm:default-node-token",
		},
	}, metav1.CreateOptions{FieldManager: FieldManager})
	if err != nil {
		return "", fmt.Errorf("creating a join token: %w", err)
	}
	return token, nil
}

// Tokens names the Secrets of pawl's tokens for a node, or for any if node is empty.
func (c *Client) Tokens(ctx context.Context, node string) ([]string, error) {
	secrets, err := c.CoreV1().Secrets(metav1.NamespaceSystem).List(ctx,
		metav1.ListOptions{FieldSelector: "type=" + string(bootstrap.SecretTypeBootstrapToken)})
	if err != nil {
		return nil, fmt.Errorf("listing join tokens: %w", err)
	}
	var names []string
	for _, s := range secrets.Items {
		if strings.HasPrefix(string(s.Data[bootstrap.BootstrapTokenDescriptionKey]), TokenDescription(node)) {
			names = append(names, s.Name)
		}
	}
	return names, nil
}

// RevokeTokens deletes what [Client.Tokens] names.
func (c *Client) RevokeTokens(ctx context.Context, node string) error {
	names, err := c.Tokens(ctx, node)
	for _, name := range names {
		err := c.CoreV1().Secrets(metav1.NamespaceSystem).Delete(ctx, name, metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting a join token: %w", err)
		}
	}
	return err
}
